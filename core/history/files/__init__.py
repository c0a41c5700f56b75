"""Result files and folders. `reading.read_results` is the way in; each format has a module."""
