#!/bin/sh
# Beijing's twelve national stations: the UCI set, the municipal archive and daily airport weather.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_beijing.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

pm25 init "$PM25_WORKSPACE" --preset beijing
pm25 import "$data/uci-beijing" --source uci

# Some of the archive's day files are empty, cut or HTML. They are named, and the exit code is 3.
pm25 import "$data/beijing-archive" --source quotsoft || [ $? -eq 3 ]

# The airport is not one of the stations, so its weather is placed by position.
pm25 import "$data/beijing-daily-weather" --position 40.07,116.59 --unit pressure=mmHg
