"""Reports that are not the filing bot's: tools' tables, and the .NET team's own lists."""
