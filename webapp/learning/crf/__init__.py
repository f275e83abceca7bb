"""The linear-chain CRF: features, decoding, training and online updates."""
