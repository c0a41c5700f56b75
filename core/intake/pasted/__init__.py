"""Tables that people paste into an issue: BenchmarkDotNet's summary, and ResultsComparer's."""
