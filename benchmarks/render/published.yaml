# The papers' accuracies, for each number of shots of their suite.

# Wang et al., NeurIPS 2021. `mean` is from tables 1 and A5. `first seven` is from table A7, or else the mean of those
# tasks in table 1.
BERT: {first seven: [37.79, 37.05, 46.28]}
MT-BERT: {first seven: [37.74, 41.19, 45.59]}
Leopard: {mean: [36.72, 38.96, 41.27], first seven: [42.44, 45.44, 47.82]}
PN-BERT: {mean: [40.52, 42.60, 43.67], first seven: [45.49, 47.51, 48.52]}
PN-BN: {mean: [42.76, 44.90, 46.82], first seven: [45.98, 47.64, 49.63]}
Grad2Task:
  airline: [70.64, 72.04, 72.30]
  disaster: [55.43, 57.49, 59.63]
  emotion: [12.76, 13.99, 13.72]
  political_audience: [51.28, 52.60, 55.46]
  political_bias: [58.74, 64.06, 63.83]
  political_message: [21.13, 21.31, 22.22]
  rating_kitchen: [57.09, 58.35, 61.72]
  huffpost_10: [18.50, 21.12, 23.57]
  snips: [52.51, 57.19, 59.47]
  yelp: [43.00, 43.66, 44.87]
  mean: [44.11, 46.18, 47.68]
  first seven: [46.72, 48.55, 49.84]
longer training: {mean: [43.22, 45.26, 46.81]}
X: {mean: [43.72, 45.96, 47.31]}
X&Y: {mean: [42.79, 45.63, 47.07]}
adapt all: {mean: [42.79, 44.96, 45.97]}
pretrained embedding: {mean: [43.44, 45.80, 47.78]}
hypernetwork: {mean: [42.48, 44.85, 47.02]}
FT-BERT-BN: {first seven: [37.29, 36.96, 37.92]}
FT-PT: {first seven: [41.52, 47.24, 49.85]}
FT-PT-BN: {first seven: [41.68, 46.33, 49.27]}
FT-PT-BN-FILM: {first seven: [40.95, 45.83, 49.74]}

# Lei et al., ACL 2023, with fastText's vectors.
MAML: {huffpost: [35.9, 49.3], amazon: [39.6, 47.1], reuters: [54.6, 62.9], 20news: [33.8, 43.7], mean: [40.9, 50.8]}
PROTO: {huffpost: [35.7, 41.3], amazon: [37.6, 52.1], reuters: [59.6, 66.9], 20news: [37.8, 45.3], mean: [42.7, 51.4]}
LEO: {huffpost: [28.8, 42.3], amazon: [39.5, 52.5], reuters: [35.4, 54.1], 20news: [36.4, 52.2], mean: [35.0, 50.3]}
Induction:
  {huffpost: [38.7, 49.1], amazon: [34.9, 41.3], reuters: [59.4, 67.9], 20news: [28.7, 33.3], mean: [40.4, 47.9]}
HATT: {huffpost: [41.1, 56.3], amazon: [49.1, 66.0], reuters: [43.2, 56.2], 20news: [44.2, 55.0], mean: [44.4, 58.4]}
DS-FSL: {huffpost: [43.0, 63.5], amazon: [62.6, 81.1], reuters: [81.8, 96.0], 20news: [52.1, 68.3], mean: [59.9, 77.2]}
MLADA: {huffpost: [45.0, 64.9], amazon: [68.4, 86.0], reuters: [82.3, 96.7], 20news: [59.6, 77.8], mean: [63.9, 81.4]}
LEA: {huffpost: [46.2, 65.8], amazon: [66.5, 83.5], reuters: [69.0, 89.0], 20news: [54.1, 60.2], mean: [58.9, 74.6]}
TART: {huffpost: [46.9, 66.8], amazon: [70.1, 82.4], reuters: [92.2, 96.7], 20news: [67.0, 83.2], mean: [69.0, 82.3]}
TART without DRR:
  {huffpost: [48.4, 66.0], amazon: [68.9, 83.5], reuters: [90.4, 96.2], 20news: [66.4, 82.2], mean: [68.5, 81.9]}
TART with BERT:
  {huffpost: [46.5, 68.9], amazon: [73.7, 84.3], reuters: [86.9, 95.6], 20news: [73.2, 84.9], mean: [70.1, 83.4]}

# Hong and Jang, NAACL 2022, on other class splits.
LEA with BERT:
  {huffpost: [48.4, 71.6], amazon: [63.6, 82.7], reuters: [71.6, 83.1], 20news: [53.5, 65.9], mean: [59.3, 75.8]}
