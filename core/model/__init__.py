"""The small frozen types that the stages speak in. Times are seconds since the epoch."""
