// The page beside Netron, in headless Chromium: node bench/web.mjs [SMALL.onnx LARGE.onnx]
// Without models it makes two transformers of about 1,650 and 15,900 nodes. Netron is installed from PyPI into build/.
