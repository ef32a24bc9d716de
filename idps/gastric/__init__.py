"""Early gastric neoplasia under white light, after ENDOANGEL-ED: the second kind of model.

It has its own features, reading and labels. The network, the runs, the fitting and the reports are
those of the oesophageal model. Scoring the oesophagus imports nothing here but `findings`.
"""
