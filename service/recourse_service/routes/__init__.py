"""The routes. Every router that a module here makes with `http.open_to` is served."""
