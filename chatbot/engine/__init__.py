"""Token ids in; sampled ids and their log-probabilities in each view out."""
