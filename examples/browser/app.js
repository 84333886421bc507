// Gives the chosen model a dynamic batch size, verifies it and offers it for download. All three pages share this file.
import { openModel, verify } from "onnxsmith";

const [picker, status, link] = ["input", "output", "a"].map((tag) => document.querySelector(tag));

async function convert(file) {
  const original = await openModel(file);
  const edited = await original.copy();
  try {
    await edited.setDim({ axis: 0, dim: "batch" });
    const report = await verify(original, edited);
    if (!report.ok) return report.reason;
    link.href = URL.createObjectURL(await edited.toBlob());
    link.hidden = false;
    return `Verified in ${report.trials.length} trials.`;
  } finally {
    original.close();
    edited.close();
  }
}

picker.addEventListener("change", async () => {
  link.hidden = true;
  status.textContent = await convert(picker.files[0]).catch((error) => error.message);
});
picker.disabled = false;
