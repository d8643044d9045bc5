# The papers' accuracies, for each number of shots of their suite.

# Wang et al., NeurIPS 2021, Table 1
PN-BN:
  mean: [42.76, 44.90, 46.82]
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

# Lei et al., ACL 2023
TART with fastText and a BiLSTM:
  huffpost: [46.9, 66.8]
  amazon: [70.1, 82.4]
  reuters: [92.2, 96.7]
  20news: [67.0, 83.2]
  mean: [69.0, 82.3]
TART with BERT:
  huffpost: [46.5, 68.9]
  amazon: [73.7, 84.3]
  reuters: [86.9, 95.6]
  20news: [73.2, 84.9]
  mean: [70.1, 83.4]
