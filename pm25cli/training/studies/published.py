"""The figures that the two papers print. docs/papers.md names their misprints, which are put right here."""

import io

import pandas as pd


def _table(text: str, keys: int = 1) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text), index_col=list(range(keys)))


CR_STATIONS = _table("""station,rmse,mae,r2
all,18.96,12.89,0.74
1001A,16.52,11.01,0.70
1002A,18.71,12.45,0.72
1003A,19.82,13.35,0.69
1004A,14.21,10.16,0.78
1005A,16.82,11.52,0.67
1006A,20.15,13.56,0.68
1007A,21.98,14.75,0.68
1008A,18.75,13.18,0.70
1009A,20.62,14.01,0.68
1010A,21.52,13.99,0.67
1011A,22.12,14.38,0.64
1012A,21.11,13.69,0.69""")
CR_MODELS = _table("""model,rmse,mae,r2
mlr,44.16,29.32,0.37
svr,46.74,31.21,0.33
lstm,24.84,17.76,0.51
lstme,24.66,17.24,0.53
ts-lstme,19.87,13.24,0.72
cr-lstm,18.96,12.89,0.74""")
CR_DAILY = _table("""model,rmse,mae,r2
cr-lstm,15.53,10.81,0.80""")
CR_LAGS = _table("""lag,rmse,mae,r2
4,25.17,14.64,0.54
6,23.72,14.65,0.62
8,21.63,14.12,0.67
12,18.96,12.89,0.74
24,24.75,17.26,0.53""")
CR_SCENES = _table("""scene,rmse,mae,r2
no weather,24.66,17.24,0.53
without wind_speed,22.03,13.54,0.69
without relative_humidity,22.58,15.80,0.68
without pressure,20.97,13.17,0.72
without temperature,22.37,15.06,0.68
without precipitation,22.01,13.51,0.69
without sunshine,21.63,13.51,0.70
all,18.96,12.89,0.74""")

CNN_SPEARMAN = _table("""place,pm10,so2,no2,o3,co,\
boundary_layer_height,pressure,relative_humidity,temperature,wind_u,wind_v,water_vapour
Beijing,0.974,-0.128,0.720,0.173,0.924,-0.117,-0.235,0.364,0.266,-0.354,0.415,0.446
Tianjin,0.963,0.590,0.643,-0.046,0.730,0.104,-0.094,0.263,0.159,0.257,0.259,-0.186
Baoding,0.924,0.640,0.659,-0.084,0.897,0.038,-0.095,0.094,0.228,-0.173,0.301,0.175
Tangshan,0.936,0.544,0.723,-0.010,0.723,0.023,-0.121,0.306,0.272,-0.156,0.380,0.338
Langfang,0.943,0.672,0.599,0.036,0.894,-0.068,-0.157,0.262,0.253,-0.359,0.302,0.389
Shijiazhuang,0.904,0.483,0.554,0.006,0.874,-0.035,-0.215,0.217,0.258,-0.106,0.136,0.302
Qinhuangdao,0.925,0.650,0.617,0.249,0.795,-0.059,0.042,0.240,0.069,0.129,0.242,0.112
Zhangjiakou,0.873,0.403,0.712,0.463,0.798,-0.089,-0.323,0.388,0.251,-0.079,0.282,0.509
Chengde,0.912,0.148,0.628,0.120,0.816,-0.046,-0.193,0.413,0.228,-0.309,0.337,0.365
Cangzhou,0.873,0.504,0.557,0.027,0.745,0.095,-0.033,0.218,0.166,-0.131,0.199,0.185""")
CNN_SCORES = {
    2022: _table(
        """place,model,rmse,mae,mape
Beijing,bpnn,8.47,7.08,79.757
Beijing,lstm,8.79,6.65,49.625
Beijing,cnn-lstm,6.73,4.78,33.94
Tianjin,bpnn,12.96,10.47,111.36
Tianjin,lstm,10.68,9.31,84.32
Tianjin,cnn-lstm,9.71,8.11,54.29
Baoding,bpnn,12.01,8.88,42.56
Baoding,lstm,9.35,7.33,37.93
Baoding,cnn-lstm,8.77,6.64,35.68
Tangshan,bpnn,12.32,9.57,47.07
Tangshan,lstm,12.49,8.09,31.59
Tangshan,cnn-lstm,9.60,7.11,46.14
Langfang,bpnn,11.63,8.62,41.15
Langfang,lstm,11.64,9.01,48.21
Langfang,cnn-lstm,8.56,6.46,27.48
Shijiazhuang,bpnn,8.13,6.65,36.97
Shijiazhuang,lstm,7.59,6.57,28.63
Shijiazhuang,cnn-lstm,6.84,5.87,27.67
Qinhuangdao,bpnn,8.68,8.62,54.05
Qinhuangdao,lstm,8.32,6.56,48.82
Qinhuangdao,cnn-lstm,6.57,5.58,35.26
Zhangjiakou,bpnn,6.67,4.10,40.89
Zhangjiakou,lstm,4.40,3.01,31.29
Zhangjiakou,cnn-lstm,4.99,3.30,33.96
Chengde,bpnn,6.15,4.51,32.11
Chengde,lstm,4.23,3.35,22.43
Chengde,cnn-lstm,3.93,2.97,21.68
Cangzhou,bpnn,14.38,11.95,62.77
Cangzhou,lstm,10.63,8.23,42.51
Cangzhou,cnn-lstm,9.82,7.59,37.02
mean,bpnn,10.14,8.05,54.86
mean,lstm,8.81,6.99,42.53
mean,cnn-lstm,7.55,5.94,35.31""",
        2,
    ),
    2021: _table(
        """place,model,rmse,mae,mape
mean,cnn-lstm,6.16,4.52,25""",
        2,
    ),
}
