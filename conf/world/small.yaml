# A Varn of 150 questions, for a quick look.
towns: 10
