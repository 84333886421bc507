import type { ToWorker } from "../../core/protocol.js";
import { serve } from "../../core/serve.js";

const receive = serve((message) => self.postMessage(message));
self.onmessage = (event: MessageEvent<ToWorker>) => receive(event.data);
