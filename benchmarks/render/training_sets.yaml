# The sets that the shipped checkpoints train on. † marks a licence that the makers are known to give, but that was not
# stated with the copy that we used.
sets:
  dbpedia: [topic, "Zhang, Zhao and LeCun (NeurIPS 2015), from DBpedia (Lehmann et al., 2015)", CC BY-SA and GFDL]
  go_emotions: [emotion, "Demszky et al. (ACL 2020); human raters", Apache 2.0]
  hwu64: [intent, "Liu, Eshghi, Swietojanski and Rieser (IWSDS 2019); crowd workers", CC BY 4.0]
  liu54: [intent, "the same corpus, as Dopierre, Gravier and Logerais (ACL 2021) divide it", CC BY 4.0]
  medical_abstracts: [topic, "Schopf, Braun and Matthes (NLPIR 2022)", CC BY-SA 3.0]
  sst2: [sentiment, "Socher et al. (EMNLP 2013), on Pang and Lee's sentences (ACL 2005); crowd workers", none stated]
  sst5: [sentiment, the same sentences with five grades, none stated]
  subj: [subjectivity, "Pang and Lee (ACL 2004); labelled by origin", none stated]
  tweet_irony: [irony, "Van Hee, Lefever and Hoste (SemEval 2018), in TweetEval; trained annotators", &twitter "the task's and Twitter's terms"]
  tweet_offensive: [abuse, "Zampieri et al. (SemEval 2019), in TweetEval; crowd workers", *twitter]
  tweet_stance: [stance, "Mohammad et al. (SemEval 2016), in TweetEval; crowd workers", *twitter]
  mnli: [inference, "Williams, Nangia and Bowman (NAACL 2018); crowd workers", "by genre, mostly the OANC licence†"]
  qnli: [inference, "Wang et al. (ICLR 2019), from SQuAD (Rajpurkar et al., EMNLP 2016); crowd workers", CC BY-SA 4.0†]
  rte: [inference, "the RTE challenges 1, 2, 3 and 5 (Dagan et al., 2006, and others); their annotators", none stated]
  snli: [inference, "Bowman, Angeli, Potts and Manning (EMNLP 2015); crowd workers", CC BY-SA 4.0†]

# The same corpora on the Hugging Face Hub, for the cards' metadata. Our copies came from elsewhere.
hub_ids:
  dbpedia: fancyzhx/dbpedia_14
  go_emotions: google-research-datasets/go_emotions
  medical_abstracts: TimSchopf/medical_abstracts
  sst2: stanfordnlp/sst2
  sst5: SetFit/sst5
  subj: SetFit/subj
  tweet_irony: &tweet_eval cardiffnlp/tweet_eval
  tweet_offensive: *tweet_eval
  tweet_stance: *tweet_eval
  mnli: &glue nyu-mll/glue
  qnli: *glue
  rte: *glue
  snli: stanfordnlp/snli

# The kind of each task of the unseen suite.
kinds:
  ag_news: topic
  amazon_counterfactual: counterfactuals
  banking77: intent
  cr: sentiment
  emotion: emotion
  enron_spam: spam
  financial_phrasebank: sentiment
  scicite: citation intent
  trec: question type
  unfair_tos: legal clause
