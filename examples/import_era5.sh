#!/bin/sh
# ERA5 downloads as NetCDF, as a zip named .nc and as GRIB, each weighted to a place in its area.
# Usage: PM25_TEST_DATA=FOLDER sh examples/import_era5.sh NEW_WORKSPACE
set -eu
data=${PM25_TEST_DATA:?must name the folder of public data sets}
export PM25_WORKSPACE="${1:?name a folder for the new workspace}"

mkdir -p "$PM25_WORKSPACE"
cat > "$PM25_WORKSPACE/stations.csv" <<END
station,latitude,longitude
Indore,22.72,75.86
Yogyakarta,-7.80,110.36
London,51.51,-0.13
END
pm25 init "$PM25_WORKSPACE" --stations "$PM25_WORKSPACE/stations.csv" --timezone UTC

# Files that hold only variables which pm25 does not use are named, and the exit code is 3.
pm25 import "$data/service-samples/era5" || [ $? -eq 3 ]
