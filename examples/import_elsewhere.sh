#!/bin/sh
# Open-Meteo's weather and earlier forecasts for Warsaw, and an OpenAQ archive file for Albuquerque.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_elsewhere.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

mkdir -p "$PM25_WORKSPACE"
cat > "$PM25_WORKSPACE/stations.csv" <<END
station,latitude,longitude
Warsaw,52.23,21.01
2178,35.1353,-106.5847
END
pm25 init "$PM25_WORKSPACE" --stations "$PM25_WORKSPACE/stations.csv" --timezone UTC

# The files' names give the station. Columns ending in _previous_dayN become weather runs.
pm25 import "$data"/weather-forecast-errors/*_Warsaw.csv --unit wind_speed=km/h
pm25 import "$data"/service-samples/openaq/*.csv.gz
