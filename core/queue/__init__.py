"""The queue as a triager sees it: summarised, filtered, sorted and folded. Pure."""
