//! What an engine reaches over the network: a scripted model, and declared services.
