"""The figures. `plot_x` checks a user's arguments, and the page calls `x_figure` itself."""
