"""From waveforms to verdicts, and from verdicts to statistics."""
