// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The program of the manual's OpenCV recipe: three images through a network of two layers. */
#include <opencv2/dnn.hpp>

int main()
{
	cv::Mat image(32, 32, CV_8UC3, cv::Scalar(1, 2, 3));
	cv::dnn::LayerParams activation, softmax;
	cv::dnn::Net net;

	net.addLayerToPrev("tanh", "TanH", activation);
	net.addLayerToPrev("softmax", "Softmax", softmax);
	for (int i = 0; i < 3; i++) {
		net.setInput(cv::dnn::blobFromImage(image));
		if (net.forward().total() != image.total() * 3)
			return 1;
	}
	return 0;
}
