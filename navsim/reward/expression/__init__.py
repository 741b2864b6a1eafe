"""The small language of terms, gates, outcomes and metrics. It is data, and reaches nothing."""
