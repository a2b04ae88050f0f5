"""The gossip protocol as a state machine: events in, effects out. It moves blocks, unread."""
