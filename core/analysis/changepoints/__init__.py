"""What a column of numbers shows, before it has a unit, dates or commits."""
