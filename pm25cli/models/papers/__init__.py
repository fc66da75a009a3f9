"""The models of the CR-LSTM and CNN-LSTM papers, and those that they were compared with."""
