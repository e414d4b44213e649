import torch
from torch import nn

from params import HIDDEN


class Net(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.fc1 = nn.Linear(inputs, HIDDEN, dtype=torch.float64)
        self.fc2 = nn.Linear(HIDDEN, HIDDEN, dtype=torch.float64)
        self.fc3 = nn.Linear(HIDDEN, outputs, dtype=torch.float64)

    def forward(self, x):
        return self.fc3(torch.relu(self.fc2(torch.relu(self.fc1(x)))))
