export { decodeFloat16 } from "../runtime/float16.js";
