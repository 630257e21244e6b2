# A Varn of 15,000 questions.
towns: 1000
