exports_files([
    "fetch",
    "pins.txt",
])
