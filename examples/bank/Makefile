CXXFLAGS = -std=c++23 -O2 -g -pthread

all: bank bank-fixed

bank: bank.cc
	$(CXX) $(CXXFLAGS) -o $@ $<

bank-fixed: bank.cc
	$(CXX) $(CXXFLAGS) -DFIXED -o $@ $<

clean:
	$(RM) bank bank-fixed racehive.candidates

.PHONY: all clean
