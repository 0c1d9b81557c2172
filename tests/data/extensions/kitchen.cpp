torch::Tensor square(torch::Tensor x);
void axpy(float a, const torch::Tensor& x, torch::Tensor& y);
std::vector<torch::Tensor> row_sums(torch::Tensor x);
std::tuple<torch::Tensor, int, float> pairs(torch::Tensor x, std::vector<float> weights,
                                            c10::optional<torch::Tensor> bias, bool twice, std::string name);
torch::Tensor gather(std::vector<torch::Tensor> rows);
int slip(torch::Tensor x, int which);

torch::Tensor fourth_power(torch::Tensor x) { return ::square(::square(x)); }
