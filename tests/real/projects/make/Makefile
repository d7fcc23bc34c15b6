program: ../part.cu ../main.cpp
	nvcc $^ -lz -o $@
