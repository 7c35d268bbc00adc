// What is said differently at a lender's and in a clinic.

import { session } from "./session.js";

const PHRASES = {
  applicant: {
    purpose: "Find what would change the decision, and is likely to truly help.",
    reference: "Their customer number.",
    recommended: "What would change the decision",
    already_favourable: "The decision is favourable",
    notEnough:
      "These are the safe steps that help most. Even all of them will not make the result favourable.",
    isFavourable: "With these values, the result is favourable.",
    isNotFavourable: "With these values, the result is not yet favourable.",
    sureness: "The chance of a favourable decision if it is followed only roughly.",
    ifRough: "Favourable if followed roughly",
    refused: "refused people",
    reachGoal: "Reach a favourable result",
    atOnce: "The change takes no time, like asking for a smaller loan",
  },
  patient: {
    purpose: "Find what would lower a patient’s risk, and is likely to truly help.",
    reference: "Their patient number.",
    recommended: "What would take them out of the higher-risk group",
    already_favourable: "The model shows no raised risk",
    notEnough:
      "These changes of habit help most. Even all of them will not take the patient out of the higher-risk group, so consider what else can be done.",
    isFavourable: "With these values, the model shows no raised risk.",
    isNotFavourable: "With these values, the risk is still raised.",
    sureness: "The chance of leaving the higher-risk group if it is followed only roughly.",
    ifRough: "Enough if followed roughly",
    refused: "patients with a raised risk",
    reachGoal: "Leave the higher-risk group",
    atOnce: "The change takes no time",
  },
};

export const phrases = () => PHRASES[session.deployment.advice.audience];
