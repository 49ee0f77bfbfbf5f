"""The typed values that every layer shares: settings, trials and events."""
