"""Hosts that are reached through Helix. One round is one work item, so it shares a machine."""
