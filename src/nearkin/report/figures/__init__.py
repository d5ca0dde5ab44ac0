"""The report's figures. Each takes plain results and returns a Plotly figure."""
