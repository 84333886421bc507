export { fromTensorFlow, type TensorFlowOptions } from "../tensorflow/convert.js";
