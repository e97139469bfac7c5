"""The models: each turns a corpus into `KeyedVectors`."""
