// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The program of the manual's OpenCL recipe: three frames, each one kernel of four work-groups. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const size_t COUNT = 256, GROUP = 64;
static const char *source = "kernel void scale(global float *x) { x[get_global_id(0)] *= 2; }";

extern "C" __attribute__((weak, noinline)) bool run_frame(cl_command_queue queue, cl_kernel kernel,
							  cl_mem buffer)
{
	float data[COUNT] = { 21 };

	return !clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof(data), data, 0, nullptr,
				     nullptr) &&
	       !clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &COUNT, &GROUP, 0, nullptr,
				       nullptr) &&
	       !clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(data), data, 0, nullptr,
				    nullptr) &&
	       data[0] == 42;
}

int main()
{
	cl_context context =
		clCreateContextFromType(nullptr, CL_DEVICE_TYPE_CPU, nullptr, nullptr, nullptr);
	cl_device_id device;

	if (!context ||
	    clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof(cl_device_id), &device, nullptr))
		return 1;
	cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
	if (clBuildProgram(program, 1, &device, "", nullptr, nullptr))
		return 1;
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
	cl_kernel kernel = clCreateKernel(program, "scale", nullptr);
	cl_mem buffer =
		clCreateBuffer(context, CL_MEM_READ_WRITE, COUNT * sizeof(float), nullptr, nullptr);

	clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer);
	for (int i = 0; i < 3; i++)
		if (!run_frame(queue, kernel, buffer))
			return 1;
	return 0;
}
