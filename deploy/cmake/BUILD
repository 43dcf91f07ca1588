exports_files(["RacehiveConfig.cmake"])
