#!/bin/sh
# China's national network: station lists, a quotsoft day file and an hour of the live feed.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_national.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

pm25 init "$PM25_WORKSPACE" --stations "$data/station-lists/stations_20220213.csv" --timezone Asia/Shanghai

# The municipal lists have no codes. They add Beijing's other stations, and other names for known ones.
pm25 import "$data/station-lists"
pm25 import "$data"/service-samples/quotsoft/china_sites_*.csv
pm25 import "$data"/service-samples/cnemc/live_*.csv --unit co=mg/m3 --source cnemc
