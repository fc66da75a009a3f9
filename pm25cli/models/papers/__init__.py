"""The models of two papers, which docs/papers.md cites as CR-LSTM and CNN-LSTM, and their comparison models."""
