exports_files(["racehive/annotations.h"])
