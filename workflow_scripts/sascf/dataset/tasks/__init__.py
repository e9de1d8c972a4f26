"""The ways of making fakes. Each task owns its plan, its rows and its part of the card."""
