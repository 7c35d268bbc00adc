"""CDS Hooks: advice as cards in a clinic's record system. It calls no other server."""
