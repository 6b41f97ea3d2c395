"""Ways to learn a function of scaled inputs. They know nothing of blasts or recipes."""
