"""Speech and scenes through codecs, in the conditions of SAS-CF."""
