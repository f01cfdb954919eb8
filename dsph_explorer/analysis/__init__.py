"""The methods: plain functions from catalogues to frozen results."""
