/**
 * Asks the server something, and throws its message if it refuses.
 * @template T
 * @param {string} route
 * @param {object} request
 * @returns {Promise<T>}
 */
export async function post(route, request = {}) {
  const response = await fetch(route, { method: "POST", body: JSON.stringify(request) }).catch(() => {
    throw new Error("model-studio does not answer. Start it again on the same port: your work is still on this page.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
