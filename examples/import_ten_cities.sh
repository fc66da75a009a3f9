#!/bin/sh
# City means of the Beijing-Tianjin-Hebei region, from tidy tables and a quotsoft day file.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_ten_cities.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

pm25 init "$PM25_WORKSPACE" --preset bth
pm25 import "$data/ten-cities" --unit co=mg/m3
pm25 import "$data"/service-samples/quotsoft/china_cities_*.csv
