import { testKeepingWork } from "./keeping-work.js";

testKeepingWork("chromium");
