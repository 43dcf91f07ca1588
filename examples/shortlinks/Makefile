CXXFLAGS = -std=c++23 -O2 -g -Wall -pthread

shortlinks: main.o janitor.o monitor.o service.o store.o
	$(CXX) $(CXXFLAGS) -o $@ $^

%.o: %.cc $(wildcard *.h)
	$(CXX) $(CXXFLAGS) -c $<

clean:
	rm -f shortlinks *.o
